"""What arrives: DICOM objects and HL7 messages, made durable before they are acknowledged."""
