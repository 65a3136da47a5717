"""Runs a script in a new process for each line of arguments that it reads, and answers with the exit code and output.

Importing a framework takes seconds, so the libraries are imported once, before the processes are forked.
"""

import ast
import gc
import importlib
import json
import os
import runpy
import sys
from pathlib import Path

gc.disable()  # Each collection in a forked process would copy all of its memory.
script = Path(sys.argv[1])
sys.path[0] = str(script.parent)
imported = [node.module for node in ast.parse(script.read_text()).body if isinstance(node, ast.ImportFrom)]
for module in [*imported, "openai.resources"]:
    if not (script.parent / f"{module}.py").exists():
        importlib.import_module(module)

for line in sys.stdin:
    reading, writing = os.pipe()
    if not (child := os.fork()):
        os.dup2(writing, sys.stdout.fileno())
        sys.argv[1:] = json.loads(line)
        runpy.run_path(str(script), run_name="__main__")
        sys.stdout.flush()
        os._exit(0)  # Tearing the libraries down would take longer than the script did.
    os.close(writing)
    with open(reading) as output:
        printed = output.read()
    print(json.dumps([os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]), printed]), flush=True)  # noqa: T201
