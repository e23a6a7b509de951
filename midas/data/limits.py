"""The largest input that is read. Anything past these is refused."""

FILE_BYTES = 4 * 10**9
WORKBOOK_BYTES = 10**9
"""Unpacked. A sheet is held in memory whole."""
CELL_CHARACTERS = 10_000_000
RECORD_CHARACTERS = 100_000_000
NESTING = 32
