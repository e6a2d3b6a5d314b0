"""What is sent back: the wording, the SR and the summary image."""

MANUFACTURER = "pacs-bridge"  # of every object that we write; it tells our own results when they come back
SR_FILE = "sr.dcm"
SUMMARY_FILE = "summary.dcm"
