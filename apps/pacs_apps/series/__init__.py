"""Which series a folder holds, what each is to a model, and which is the best for each role. Headers only."""

from pacs_apps.series.choice import Choice, by_role, choose
from pacs_apps.series.folder import Series, require_one_study, scan
from pacs_apps.series.roles import could_have_role, meant_as_cta

__all__ = ["Choice", "Series", "by_role", "choose", "could_have_role", "meant_as_cta", "require_one_study", "scan"]
