"""A DICOM sender's bytes, for what a library would not send."""

import socket
from io import BytesIO

from pydicom.uid import ExplicitVRLittleEndian, MRImageStorage
from pynetdicom import build_context
from pynetdicom.dimse_messages import C_STORE_RQ
from pynetdicom.dimse_primitives import C_STORE
from pynetdicom.pdu import A_ABORT_RQ, A_ASSOCIATE_RQ, A_RELEASE_RQ, P_DATA_TF
from pynetdicom.pdu_primitives import A_ASSOCIATE, MaximumLengthNotification

from pacs_bridge.pacs.framing import PDU, Reader

CONTEXT = 3
RELEASE, ABORT = A_RELEASE_RQ().encode(), PDU.pack(A_ABORT_RQ().pdu_type, 4) + bytes(4)


def store_pdus(data_set, pdu_bytes):
    request, message = C_STORE(), C_STORE_RQ()
    request.MessageID, request.Priority, request.DataSet = 7, 0, BytesIO(data_set)
    request.AffectedSOPClassUID, request.AffectedSOPInstanceUID = "1.2.3", "1.2.34"
    message.primitive_to_message(request)
    return [P_DATA_TF(each).encode() for each in message.encode_msg(CONTEXT, pdu_bytes)]


def as_one_pdu(pdus):
    fragments = b"".join(pdu[PDU.size :] for pdu in pdus)
    return PDU.pack(P_DATA_TF().pdu_type, len(fragments)) + fragments


def associated(port, tls=None):
    """The connection, and a reader of its answers."""
    request, context = A_ASSOCIATE(), build_context(MRImageStorage, ExplicitVRLittleEndian)
    request.application_context_name, context.context_id = "1.2.840.10008.3.1.1.1", CONTEXT
    request.calling_ae_title, request.called_ae_title = "PACS", "ANY"
    request.presentation_context_definition_list, request.user_information = [context], [MaximumLengthNotification()]
    connection = socket.create_connection(("127.0.0.1", port), 20)
    connection = tls.wrap_socket(connection, server_hostname="127.0.0.1") if tls else connection
    connection.sendall(A_ASSOCIATE_RQ(request).encode())
    answers = Reader(connection, 0, lambda: None)
    assert answers.pdu()[0] == 2
    return connection, answers
