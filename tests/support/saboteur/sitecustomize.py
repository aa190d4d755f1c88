"""On PYTHONPATH, makes a process misbehave when it parses code that holds one of these names."""

import ctypes
import os
import signal
import sys
import time


def _on_parse(event, arguments):
    if event != "compile" or not isinstance(arguments[0], str | bytes):
        return
    source = arguments[0] if isinstance(arguments[0], str) else arguments[0].decode("latin-1")
    if "CRASH_HERE" in source:
        os.kill(os.getpid(), signal.SIGKILL)
    elif "RAISE_HERE" in source:
        raise ZeroDivisionError("sabotaged")
    elif "HANG_HERE" in source:
        ctypes.PyDLL(None).sleep(600)  # in native code, holding the interpreter's lock
    elif "PAUSE_HERE" in source:
        gate = os.environ["SABOTEUR_GATE"]
        open(os.path.join(gate, f"paused-{os.getpid()}"), "w").close()
        while not os.path.exists(os.path.join(gate, "open")):
            time.sleep(0.05)


# The hook slows a process down, and Ray gives its own helpers only seconds to start.
if not any(word.endswith(("agent.py", "agent/main.py", "dashboard.py", "monitor.py")) for word in sys.orig_argv):
    sys.addaudithook(_on_parse)
