<?xml version="1.0" encoding="UTF-8"?>
<testsuites name="{{ scenario }}">
  <testsuite name="campaign on {{ scenario }}" tests="{{ rows | length + 1 }}">
    <testcase name="the whole campaign" classname="{{ scenario }}">
    {% if verdict != "pass" %}
      <{{ "error" if verdict == "error" else "failure" }} message="{{ headline }}"/>
    {% endif %}
      <system-out>{{ headline }}</system-out>
    </testcase>
  {% for row in rows %}
    <testcase name="{{ row.path }}" classname="{{ scenario }}">
    {% set new = row.findings | rejectattr("is_accepted") | list %}
    {% if new %}
      <failure message="faults on it break {{ new | length }} of the checks">
      {% for finding in new %}
{{ finding.reproducer }}: {{ finding.faults | join("; ") }} breaks {{ finding.check }}: {{ finding.seen }}
      {% endfor %}
      </failure>
    {% elif row.errors %}
      <error message="{{ row.errors }} runs had a bench error"/>
    {% endif %}
    </testcase>
  {% endfor %}
  </testsuite>
</testsuites>
