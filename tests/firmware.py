"""Builds C for two microcontrollers, measures it, and runs it in their simulators."""

import re
import shutil
import subprocess
from dataclasses import dataclass

import numpy as np
import pytest

WARNINGS = ["-Wall", "-Wextra", "-Wdouble-promotion", "-Werror"]
SMALL = ["-Os", "-ffunction-sections", "-fdata-sections", "-Wl,--gc-sections"]

ARM_BOARD = """
#define ROWS_IN_FLASH
#define READ(entry) (entry)
static void call(int number, int first, const void *second, int third) {
  register int r7 __asm__("r7") = number, r0 __asm__("r0") = first, r2 __asm__("r2") = third;
  register const void *r1 __asm__("r1") = second;
  __asm__ volatile("svc 0" : "+r"(r0) : "r"(r7), "r"(r1), "r"(r2) : "memory");
}
static void put(char c) { call(4, 1, &c, 1); }
static void work(void);
void _start(void) { work(); call(1, 0, 0, 0); }
"""
AVR_BOARD = """
#include <avr/interrupt.h>
#include <avr/pgmspace.h>
#include <avr/sleep.h>
#define ROWS_IN_FLASH PROGMEM
#define READ(entry) pgm_read_dword(&(entry))
static void put(char c) { loop_until_bit_is_set(UCSR0A, UDRE0); UDR0 = c; }
static void work(void);
int main(void) { UCSR0B = _BV(TXEN0); work(); cli(); sleep_mode(); }
"""
EACH_ROW = """
static const uint32_t rows[][%(columns)d] ROWS_IN_FLASH = {%(rows)s};
static void work(void) {
  for (unsigned row = 0; row < sizeof rows / sizeof *rows; ++row) {
    union { uint32_t bits[%(columns)d]; float values[%(columns)d]; } x;
    union { uint32_t bits[%(outputs)d]; float values[%(outputs)d]; } out;
    for (int i = 0; i < %(columns)d; ++i) x.bits[i] = READ(rows[row][i]);
    %(function)s(x.values, out.values);
    for (int k = 0; k < %(outputs)d; ++k) {
      put('=');
      for (int at = 28; at >= 0; at -= 4) put("0123456789abcdef"[out.bits[k] >> at & 15]);
      put('\\n');
    }
  }
}
"""


@dataclass(frozen=True)
class Board:
    tools: str
    flags: tuple[str, ...]
    startup: str
    simulator: tuple[str, ...]

    def require(self):
        for tool in f"{self.tools}gcc", self.simulator[0]:
            if not shutil.which(tool):
                pytest.skip(f"needs {tool}")

    def compile(self, *arguments, compiler="gcc"):
        subprocess.run([self.tools + compiler, *self.flags, *SMALL, *arguments], check=True)

    def link(self, folder, source, body, function, flags):
        """Return a firmware whose `work` is `body`. The source is compiled apart from it."""
        declaration = f"#include <stdint.h>\nvoid {function}(const float *, float *);"
        (folder / "main.c").write_text(declaration + self.startup + body)
        (folder / "model.c").write_text(source, encoding="utf-8")
        self.compile(*flags, "-c", folder / "model.c", "-o", folder / "model.o")
        files = (folder / "main.c", folder / "model.o")
        self.compile("-std=gnu99", *files, "-lm", "-o", folder / "firmware.elf")
        return folder / "firmware.elf"

    def flash(self, folder, source, function, flags=WARNINGS):
        """Return the bytes that a function adds to a firmware, with all that it calls."""
        body = f"static void work(void) {{ static float x[1], out[1]; {function}(x, out); }}"
        empty = f"void {function}(const float *x, float *out) {{ (void)x; (void)out; }}"
        sizes = []
        for text in source, empty:
            command = [f"{self.tools}size", self.link(folder, text, body, function, flags)]
            sizes.append(sum(map(int, subprocess.check_output(command).split()[6:8])))
        return sizes[0] - sizes[1]

    def firmware(self, folder, source, function, X, outputs, flags=WARNINGS):
        """Return a firmware that prints the function's outputs for each row."""
        words = np.ascontiguousarray(X, np.float32).view(np.uint32).tolist()
        rows = ", ".join("{" + ", ".join(map(hex, row)) + "}" for row in words)
        fields = {"rows": rows, "columns": len(words[0]), "outputs": outputs, "function": function}
        return self.link(folder, source, EACH_ROW % fields, function, flags)

    def run(self, folder, source, function, X, outputs, flags=WARNINGS):
        command = [*self.simulator, self.firmware(folder, source, function, X, outputs, flags)]
        printed = subprocess.check_output(command, stderr=subprocess.STDOUT, timeout=120)
        words = [int(word, 16) for word in re.findall(rb"=([0-9a-f]{8})", printed)]
        return np.array(words, np.uint32).view(np.float32).reshape(len(X), outputs)


CORTEX_M4F = Board(
    "arm-none-eabi-",
    (
        *("-mcpu=cortex-m4", "-mthumb", "-mfpu=fpv4-sp-d16", "-mfloat-abi=hard"),
        *("--specs=nano.specs", "--specs=nosys.specs", "-nostartfiles"),
    ),
    ARM_BOARD,
    ("qemu-arm", "-cpu", "max"),  # which runs the same Thumb code as a program under Linux
)
ATMEGA328P = Board(
    "avr-",
    ("-mmcu=atmega328p", "-std=gnu99"),
    AVR_BOARD,
    ("simavr", "-m", "atmega328p", "-f", "16000000"),
)
