"""What is sent back: the wording, the SR, the summary image and the SEG."""

MANUFACTURER = "pacs-bridge"  # of every object that we write; it tells our own results when they come back
SR_FILE = "sr.dcm"
SEG_FILE = "seg.dcm"
SUMMARY_FILE = "summary.dcm"
