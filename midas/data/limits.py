"""The largest input that is read. Anything past these is refused."""

FILE_BYTES = 4 * 10**9
WORKBOOK_BYTES = 10**9
"""Unpacked. A sheet is held in memory whole."""
CELL_CHARACTERS = 10_000_000
RECORD_CHARACTERS = 100_000_000
NESTING = 32
SHEET_CELLS, SHEET_CELLS_A_BYTE = 1_000_000, 2
"""Empty or not, once long gaps are closed: the first figure, or the second times a sheet's size."""
