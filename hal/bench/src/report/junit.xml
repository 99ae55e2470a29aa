<?xml version="1.0" encoding="UTF-8"?>
<!-- {{ mark }} -->
<testsuites name="{{ name }}">
{% for group in groups if group.cases %}
  <testsuite name="{{ group.path }}" tests="{{ group.cases | length }}" failures="{{ group.failures }}" errors="{{ group.errors }}" skipped="0">
  {% for case in group.cases %}
    <testcase name="{{ case.name }}" classname="{{ group.path }}" time="{{ case.duration | round(3) }}">
      <properties>
        <property name="verdict" value="{{ case.verdict }}"/>
        <property name="sut" value="{{ case.sut }}"/>
        <property name="seed" value="{{ case.seed }}"/>
      {% for tag in case.requirements %}
        <property name="requirement" value="{{ tag }}"/>
      {% endfor %}
      </properties>
    {% if case.verdict != "pass" %}
      <{{ "error" if case.verdict == "error" else "failure" }} type="{{ case.verdict }}" message="{{ case.message }}"/>
    {% endif %}
      <system-out>{{ case.text }}</system-out>
    </testcase>
  {% endfor %}
  </testsuite>
{% endfor %}
</testsuites>
