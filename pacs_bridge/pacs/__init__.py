"""Clients of a PACS: DIMSE, DICOMweb and the REST API of Orthanc."""
