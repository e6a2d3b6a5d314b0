"""HL7 v2: bytes to reports, orders and merges; acknowledgements; outbound results; MLLP."""
