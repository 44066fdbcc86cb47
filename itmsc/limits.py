"""The largest inputs that ITMSC accepts. Anything larger is refused before work starts."""

TEXT_CHARACTERS = 25_000
CAPTION_CHARACTERS = 1_000
PICTURE_TEXT_CHARACTERS = 5_000
TARGETS = 50
PICTURES = 4  # in one post
PICTURE_PIXELS = 120_000_000
PICTURE_BYTES = 200 * 2**20
ZIP_UNPACKED_BYTES = 20 * 2**30
TABLE_BYTES = 2**30  # for a workbook, unpacked
