"""The C source that puts a .tflite file into firmware."""

import re
from collections.abc import Iterable
from pathlib import Path

_ROW = 16
_SPELLINGS = {"BATCH_MATMUL": "BatchMatMul", "CUMSUM": "CumSum", "PADV2": "PadV2"}
_HEADER = """\
/* Written by tfport. */
#pragma once

#define {macro}_ARENA_SIZE {arena}
#define {macro}_OPERATORS {count}

#ifdef __cplusplus
extern "C" {{
#endif
extern const unsigned char {name}[];
extern const unsigned int {name}_len;
#ifdef __cplusplus
}}

/* Takes a tflite::MicroMutableOpResolver<{macro}_OPERATORS>. */
template <class Resolver>
void {name}_add_operators(Resolver& resolver) {{
{lines}}}
#endif
"""


def _method(operator: str) -> str:
    return f"Add{_SPELLINGS.get(operator, operator.title().replace('_', ''))}"


def write_sources(model: Path, operators: Iterable[str], arena: int) -> tuple[str, ...]:
    """Writes a .c and a .h file beside the model, and gives the lines that use them."""
    name = re.sub(r"^(?![A-Za-z])", "model_", re.sub(r"\W", "_", model.name, flags=re.ASCII))
    calls = [f"resolver.{_method(operator)}();" for operator in sorted(operators)]
    lines, count = "".join(f"  {call}\n" for call in calls), max(1, len(calls))
    header = _HEADER.format(name=name, macro=name.upper(), arena=arena, count=count, lines=lines)
    model.with_name(f"{name}.h").write_text(header)
    with model.open("rb") as data, model.with_name(f"{name}.c").open("w") as source:
        source.write(f'/* Written by tfport. */\n#include <stdalign.h>\n\n#include "{name}.h"\n\n')
        source.write(f"alignas(16) const unsigned char {name}[] = {{\n")
        while row := data.read(_ROW):
            source.write(f"  0x{row.hex(',').replace(',', ', 0x')},\n")
        source.write(f"}};\nconst unsigned int {name}_len = sizeof {name};\n")
    return (
        f'#include "{name}.h"  // and compile {name}.c',
        f"alignas(16) static uint8_t arena[{arena}];",
        f"static tflite::MicroMutableOpResolver<{count}> resolver;",
        *calls,
        f"tflite::MicroInterpreter interpreter(tflite::GetModel({name}), resolver, arena, "
        "sizeof arena);",
    )
