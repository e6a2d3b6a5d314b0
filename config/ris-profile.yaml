# A RIS profile says how one RIS differs from what the bridge reads by itself. IHE-style and Epic-style feeds need
# none. Keep only the keys that you need, name the file as `hl7.profile` in the site's settings, and try it first:
#
#   pacs-bridge inspect message.hl7 --profile ris-profile.yaml
#
# This example is for a Chinese RIS with codes of its own.

# For messages whose MSH-18 names no character set. Default: utf-8. Western Windows systems send cp1252.
charset: gb18030

# For times with no offset. Default: the offset in MSH-7, else this machine's time zone.
timezone: Asia/Shanghai

# Positions are SEGMENT-FIELD or SEGMENT-FIELD.COMPONENT. Each list replaces the default one.
accession: [OBR-20]          # default: IPC-1, OBR-18, then the filler's and the placer's order numbers
patient_id: [PID-3]          # default: PID-3, PID-2, PID-4
study_uid: [ZDS-1]           # default: ZDS-1, IPC-3; else an OBX coded 113014
exam_date: [OBR-7]           # default: OBR-7, OBR-8. [] where the feed puts another date there

# Where the RIS and the PACS have different names for one issuer of patient IDs. RIS: PACS.
issuers:
  HIS: HOSPITAL

# Words and codes of OBR-25, OBX-11 and TXA-17, beside the standard's. An unknown one counts as preliminary.
# Each is one of: preliminary, final, corrected, addendum, cancelled, wrong_patient.
statuses:
  已审核: final
  已修改: corrected
  已撤销: cancelled

# For a report that states no status at all. Set `final` only if the RIS never sends an unsigned report.
missing_status: preliminary

# By the code, suffix or name in OBX-3.
# Each is one of: body, history, technique, findings, impression, note, addendum, ignore.
sections:
  DESC: findings
  DIAG: impression
  FEE: ignore

# True where the report's text is in NTE segments.
text_in_notes: false
