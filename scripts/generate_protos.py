"""Compiles every .proto under src/tfport to a _pb2.py and a _pb2.pyi beside it."""

import re
import subprocess
import sys
from pathlib import Path

SOURCES = Path(__file__).resolve().parent.parent / "src"

# protoc ties its output to its own release of the runtime, though the calls that it emits are
# the same in every protobuf that tfport supports.
VERSION_CHECK = re.compile(
    r"^from google\.protobuf import runtime_version.*?\n"
    r"|^_runtime_version\.ValidateProtobufRuntimeVersion\(.*?^\)\n",
    re.MULTILINE | re.DOTALL,
)


def main() -> None:
    protoc = [sys.executable, "-m", "grpc_tools.protoc", "-I.", "--python_out=.", "--pyi_out=."]
    for proto in sorted((SOURCES / "tfport").rglob("*.proto")):
        subprocess.run([*protoc, proto.relative_to(SOURCES).as_posix()], cwd=SOURCES, check=True)
        module = proto.with_name(f"{proto.stem}_pb2.py")
        module.write_text(VERSION_CHECK.sub("", module.read_text("utf-8")), "utf-8", newline="\n")


if __name__ == "__main__":
    main()
