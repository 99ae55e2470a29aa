"""Drives `busctl serve --icd fws.toml --model fws.model` through its control socket: control.py SOCKET"""
import json, socket, sys, threading, time

bench = socket.socket(socket.AF_UNIX); bench.connect(sys.argv[1])
lines, events, writing = (json.loads(line) for line in bench.makefile() if line.strip()), [], threading.Lock()
assert next(lines) == {"avbus": 2}
def say(text):
    with writing: bench.sendall(text.encode() + b"\n")
def beat():
    while True: time.sleep(2); say("")
threading.Thread(target=beat, daemon=True).start()
def run(**command):
    say(json.dumps({"run": [command]}))
    while "event" in (answer := next(lines)): events.append(answer)
    return answer["replies"][0] if "replies" in answer else sys.exit(str(answer))
def samples():
    while True: yield from (events.pop(0) if events else next(lines))["event"]["seen"]["observations"]

run(set={"target": "N1", "value": 85.5}); run(subscribe={"param": "DETECTION_LOST"})
next(seen for seen in samples() if seen["value"] is False); run(inject={"target": "FIRE", "effect": "stop"})
print("detection lost at", next(seen["time"] for seen in samples() if seen["value"]))
print("N1 is", run(get="N1")["reading"]["value"])
