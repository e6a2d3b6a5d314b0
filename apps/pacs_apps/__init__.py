"""The MONAI Deploy application: a folder of DICOM and a report in, DICOM results out."""
