"""The file types by extension. The modules here each read or write one format."""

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
LACKING = {
    ".czi": "Zeiss CZI",
    ".dcm": "DICOM",
    ".exr": "OpenEXR",
    ".fits": "FITS",
    ".hdr": "Radiance HDR",
    ".ico": "Windows icon",
    ".ims": "Imaris",
    ".j2k": "JPEG 2000",
    ".jp2": "JPEG 2000",
    ".jxl": "JPEG XL",
    ".jxr": "JPEG XR",
    ".lif": "Leica LIF",
    ".mrc": "MRC",
    ".nd2": "Nikon ND2",
    ".nii": "NIfTI",
    ".npy": "NumPy",
    ".nrrd": "NRRD",
    ".oib": "Olympus OIB",
    ".oir": "Olympus OIR",
    ".pam": "Netpbm PAM",
    ".pcx": "PCX",
    ".pdf": "PDF",
    ".psb": "Photoshop",
    ".psd": "Photoshop",
    ".qoi": "QOI",
    ".svg": "SVG",
    ".tga": "Targa",
    ".xcf": "GIMP",
}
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


def whole_suffix(path: Path) -> str:
    """The extension, which for OME-TIFF has two parts."""
    is_ome = path.suffix.lower() in TIFF and path.stem.lower().endswith(".ome")
    return path.name[-len(".ome" + path.suffix) :] if is_ome else path.suffix


def bare_name(path: Path) -> str:
    """Without the whole extension."""
    return path.name.removesuffix(whole_suffix(path))
