"""Lets another build of kernlap's sources take this build's object files, wherever it would compile them alike."""

import json
import shlex
import shutil
from pathlib import Path

# A compiler launcher for CMake. The object's name is the word after -o.
LAUNCHER = """#!/bin/sh
for word; do
  [ "$previous" = -o ] && [ -f "$word.reused" ] && exec cp "$word.reused" "$word"
  previous=$word
done
exec "$@"
"""
# These do not change what a source means.
IGNORED_FLAGS = ("-O", "-DNDEBUG", "-Werror", "-g", "-fno-var-tracking", "-fdebug-prefix-map")


def write_launcher(file):
    file.write_text(LAUNCHER)
    file.chmod(0o755)
    return file


def objects_by_command(build, source_root, binary_root):
    """Each command is without its output, and without the places of kernlap's source and binary folders."""
    objects = {}
    listing = build / "compile_commands.json"
    for entry in json.loads(listing.read_text()) if listing.exists() else []:
        words = shlex.split(entry["command"])
        output = words.pop(words.index("-o") + 1)
        command = tuple(
            word.replace(str(binary_root), "<binary>").replace(str(source_root), "<source>")
            for word in words
            if not word.startswith(IGNORED_FLAGS)
        )
        objects[command] = Path(entry["directory"], output)
    return objects


def offer_objects(ours, theirs):
    """Puts each of our objects where the launcher finds it, if their command for it is ours."""
    for command, wanted in theirs.items():
        if command in ours and ours[command].exists():
            wanted.parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ours[command], f"{wanted}.reused")
