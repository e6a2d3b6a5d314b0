"""Image preprocessing: native volumes to stripped volumes on the standard grid."""
