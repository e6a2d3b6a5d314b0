import pytest

from tests.support.models import tiny_report_model


@pytest.fixture(scope="session")
def report_model(tmp_path_factory):
    """Trained on phantoms, but not marked as a demo model, so that tests can give it a real destination."""
    return tiny_report_model(tmp_path_factory.mktemp("report-model"), demo=False)
