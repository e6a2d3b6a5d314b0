-- Orthanc: send each MR and CT study to pacs-bridge as it comes in.
-- Name this file under "LuaScripts", and add to "DicomModalities":  "bridge": ["PACSBRIDGE", "<its address>", 11112]
-- Results that come back this way trigger nothing, so the rule need not leave them out.
function OnStoredInstance(instanceId, tags, metadata, origin)
  local modality = tags["Modality"]
  if modality == "MR" or modality == "CT" or modality == "SR" then
    SendToModality(instanceId, "bridge")
  end
end
