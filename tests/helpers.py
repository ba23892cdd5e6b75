"""Running the product as a user does."""

import json
import subprocess
import sys
from pathlib import Path

import pipeline_viz as pv

ROOT = Path(__file__).parent.parent
BASIC = ["ours", *(f"case{number}" for number in range(1, 9))]


def cli(*arguments, cwd, **options):
    command = [sys.executable, "-m", "pipeline_viz", *map(str, arguments)]
    return subprocess.run(command, cwd=cwd, capture_output=True, text=True, timeout=300, **options)


def records(done):
    return [json.loads(line) for line in done.stdout.splitlines()]


def recipe(ops, source="size: 100", rest=""):
    return pv.from_yaml(f"source: {{{source}}}\nops: [{ops}]\n{rest}")


def rules(result):
    return [finding.rule for finding in result.findings]
