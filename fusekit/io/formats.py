"""The file types that are read and written, by extension."""

from pathlib import Path

from fusekit.errors import UsageError

TIFF = frozenset({".tif", ".tiff"})
JPEG = frozenset({".jpg", ".jpeg"})
HEIC = frozenset({".heic", ".heif", ".hif"})
RAW = frozenset(
    {".3fr", ".arw", ".cr2", ".cr3", ".crw", ".dng", ".erf", ".iiq", ".mrw", ".nef", ".nrw"}
    | {".orf", ".pef", ".raf", ".rw2", ".rwl", ".sr2", ".srw"}
)
WRITABLE = TIFF | JPEG | {".png", ".webp", ".bmp", ".pgm", ".ppm"}
READABLE = (
    WRITABLE | HEIC | RAW | {".avif", ".dib", ".gif", ".jfif", ".jpe", ".mpo", ".pbm", ".pnm"}
)
# Any other file that a scan leaves out might be a picture, and is named.
NOT_PICTURES = frozenset(
    {".aae", ".cos", ".csv", ".db", ".dop", ".html", ".ini", ".json", ".log", ".md", ".on1", ".pp3"}
    | {".py", ".sh", ".tex", ".tfw", ".toml", ".tsv", ".txt", ".xml", ".xmp", ".yaml", ".yml"}
)


def check_writable(path: Path) -> None:
    if path.suffix.lower() not in WRITABLE:
        raise UsageError(
            f"{path}: cannot write this type of file; use {', '.join(sorted(WRITABLE))}"
        )
