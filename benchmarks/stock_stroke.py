"""The peer of `benchmarks.stroke`: the stock parts doing the same work, in a warm process, one stage after another."""

import subprocess
import time
from pathlib import Path

import numpy as np
import SimpleITK as sitk
from pynetdicom import AE, AllStoragePresentationContexts, evt

from benchmarks import preprocessing_peer
from pacs_apps.sdk import Application
from pacs_models.imaging.files import read_preprocessed
from pacs_models.imaging.template import T1_PATH
from pacs_models.sample import Sample
from tests.support.outside import free_port, program

GATEWAY_WAIT_SECONDS = 5  # the MONAI Deploy Informatics Gateway's default


def stock_stages(send, eager_model, pacs_port, folder):
    """Seconds by stage. `send(port)` sends the study."""
    from monai.deploy.operators.dicom_data_loader_operator import DICOMDataLoaderOperator
    from monai.deploy.operators.dicom_series_to_volume_operator import DICOMSeriesToVolumeOperator
    from monai.deploy.operators.dicom_text_sr_writer_operator import DICOMTextSRWriterOperator, ModelInfo

    received, output = Path(folder, "received"), Path(folder, "output")
    received.mkdir(parents=True)
    output.mkdir()
    application = Application(["stock"])
    loader, to_volume = DICOMDataLoaderOperator(application), DICOMSeriesToVolumeOperator(application)
    writer = DICOMTextSRWriterOperator(application, output_folder=output, model_info=ModelInfo("", "lvo", "1", "1.2.3"))

    def store(event):
        event.dataset.file_meta = event.file_meta
        event.dataset.save_as(received / event.dataset.SOPInstanceUID, enforce_file_format=True)
        return 0

    receiver, port = AE(), free_port()
    receiver.supported_contexts = AllStoragePresentationContexts
    receiver.start_server(("127.0.0.1", port), block=False, evt_handlers=[(evt.EVT_C_STORE, store)])
    seconds, last = {"gateway wait": GATEWAY_WAIT_SECONDS}, time.perf_counter()

    def lap(stage):
        nonlocal last
        seconds[stage], last = time.perf_counter() - last, time.perf_counter()

    send(port)
    lap("receive")
    series = loader.load_data_to_studies(received)[0].get_all_series()[0]
    to_volume.prepare_series(series)
    voxels = to_volume.generate_voxel_data(series)
    lap("volume")

    # ANTs lives in another environment. Only its own work counts, not handing the volume over.
    receiver.shutdown()
    image = sitk.GetImageFromArray(voxels.astype(np.int16))
    image.SetSpacing((series.col_pixel_spacing, series.row_pixel_spacing, series.depth_pixel_spacing))
    native, registered = Path(folder, "native.nii"), Path(folder, "registered.nii")
    sitk.WriteImage(image, native)
    seconds |= preprocessing_peer.run(
        preprocessing_peer.ENVIRONMENT, "angiogram", path=native, template=T1_PATH, out=registered
    )
    sample, last = Sample(images=read_preprocessed({"cta": registered})), time.perf_counter()

    probability = eager_model.probabilities([sample])
    lap("inference")
    writer.write(f"Probability of occlusion: {probability}", series, output)
    subprocess.run([program("storescu"), "--required", "127.0.0.1", str(pacs_port), *output.iterdir()], check=True)
    lap("result")
    return seconds
