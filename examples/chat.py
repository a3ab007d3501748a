#!/usr/bin/env python3
"""Chats with a model that takes ChatML, such as SmolLM2-Instruct. It needs `pip install tokenizers`."""

import argparse
import importlib
import subprocess
import sys
from pathlib import Path

END = "<|im_end|>"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="with model.onnx and tokenizer.json")
    parser.add_argument("--device", default="")
    parser.add_argument("--generate", type=Path, default=Path(__file__).parent.parent / "build/examples/generate")
    options = parser.parse_args()
    tokenizer = importlib.import_module("tokenizers").Tokenizer.from_file(str(options.folder / "tokenizer.json"))
    command = [options.generate, options.folder / "model.onnx", str(tokenizer.token_to_id(END)), options.device]

    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as model:
        assert model.stdout
        before = "<|im_start|>system\nYou are a helpful assistant."
        print("> ", end="", flush=True)
        for question in sys.stdin:
            if model.poll() is not None:
                break
            turn = f"{before}{END}\n<|im_start|>user\n{question.strip()}{END}\n<|im_start|>assistant\n"
            print(*tokenizer.encode(turn).ids, file=model.stdin, flush=True)
            before, answer, shown = "", [], 0
            while line := model.stdout.readline().strip():
                answer.append(int(line))
                # A character may take several tokens.
                text = tokenizer.decode(answer).rstrip("\N{REPLACEMENT CHARACTER}")
                print(text[shown:], end="", flush=True)
                shown = len(text)
            print("\n> ", end="", flush=True)
        print()
    return model.returncode


if __name__ == "__main__":
    sys.exit(main())
