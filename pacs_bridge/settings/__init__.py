"""A site's settings: one YAML file, under the environment (`PACS_BRIDGE_DICOM__PORT`)."""

from functools import cached_property
from pathlib import Path
from typing import Any, Self

import yaml
from pydantic import BaseModel, Field, SecretStr, ValidationError, field_validator, model_validator
from pydantic_settings import BaseSettings, PydanticBaseSettingsSource, SettingsConfigDict

from pacs_apps.request import RoleRule
from pacs_bridge.settings.alerts import AlertSettings
from pacs_bridge.settings.harvest import HarvestSettings
from pacs_bridge.settings.listeners import DicomSettings, Hl7Settings
from pacs_bridge.settings.peers import Peer, RisSettings
from pacs_bridge.settings.retention import RetentionSettings
from pacs_bridge.settings.routes import Name, Route, compiles
from pacs_bridge.settings.web import WebSettings
from pacs_models.errors import InputError
from pacs_models.schema import Schema, explain, read_yaml

SHADOW = ""  # the destination of a route that has none


class JobSettings(Schema):
    tries: int = Field(3, gt=0)
    time_limit_seconds: float = Field(1800, gt=0)
    retry_hours: float = Field(36, ge=0)
    longest_pause_seconds: float = Field(300, gt=0)
    heartbeat_seconds: float = Field(10, gt=0)


class Settings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="PACS_BRIDGE_", env_nested_delimiter="__", extra="forbid", frozen=True)

    data_dir: Path = Path("data")
    database_url: SecretStr | None = None
    dicom: DicomSettings = DicomSettings()
    hl7: Hl7Settings = Hl7Settings()
    web: WebSettings = WebSettings()
    alerts: AlertSettings = AlertSettings()
    peers: dict[Name, Peer] = {}
    routes: tuple[Route, ...] = ()
    role_rules: tuple[RoleRule, ...] = ()
    jobs: JobSettings = JobSettings()
    harvest: HarvestSettings | None = None
    retention: RetentionSettings = RetentionSettings()

    @classmethod
    def settings_customise_sources(
        cls,
        settings_cls: type[BaseSettings],
        init_settings: PydanticBaseSettingsSource,
        env_settings: PydanticBaseSettingsSource,
        dotenv_settings: PydanticBaseSettingsSource,
        file_secret_settings: PydanticBaseSettingsSource,
    ) -> tuple[PydanticBaseSettingsSource, ...]:
        return env_settings, init_settings

    @model_validator(mode="after")
    def _routes_name_known_peers(self) -> Self:
        if len(self.route) < len(self.routes):
            raise ValueError("two routes have one name")
        for route in self.routes:
            for name in filter(None, (*route.destinations, route.source)):
                if name not in self.peers:
                    raise ValueError(f"route {route.name} names '{name}', which is not under `peers`")
            if route.source and isinstance(self.peers[route.source], RisSettings):
                raise ValueError(f"the source of route {route.name} must be a PACS")
            if route.poll_seconds and not route.source:
                raise ValueError(f"route {route.name} has `poll_seconds` but no `source` to poll")
        return self

    @model_validator(mode="after")
    def _harvest_names_a_pacs(self) -> Self:
        if self.harvest and isinstance(self.peers.get(self.harvest.source), RisSettings | None):
            raise ValueError(f"the source of the harvest, '{self.harvest.source}', is not a PACS under `peers`")
        return self

    @field_validator("role_rules")
    @classmethod
    def _rules_compile(cls, rules: tuple[RoleRule, ...]) -> tuple[RoleRule, ...]:
        for rule in rules:
            compiles(rule.description)
        return rules

    @cached_property
    def route(self) -> dict[str, Route]:
        return {route.name: route for route in self.routes}

    def sends(self, route: str, destination: str) -> bool:
        return route in self.route and destination in (self.route[route].destinations or [SHADOW])

    def is_test(self, destination: str) -> bool:
        """May demo results, training messages and old studies go there?"""
        return destination == SHADOW or (destination in self.peers and self.peers[destination].test)


def load_settings(path: Path) -> Settings:
    """Relative paths in the file are relative to the file."""
    if not path.is_file():
        raise InputError(
            f"There is no settings file at {path}. Give --config, or make one with `pacs-bridge init DIR`."
        )
    written = read_yaml(path)
    if not isinstance(written, dict):
        raise InputError(f"{path} must hold keys and values, such as `data_dir: data`.")
    _refuse_repeated_keys(yaml.compose(path.read_bytes(), yaml.SafeLoader), path)
    try:
        # An emptied section (`peers:` above commented lines) is as good as none.
        settings = Settings(**{str(key): value for key, value in written.items() if value is not None})
    except ValidationError as error:
        raise explain(error, path) from error
    return _anchored(settings, path.parent.resolve())  # type: ignore[no-any-return]


def _refuse_repeated_keys(node: yaml.Node | None, path: Path) -> None:
    """YAML would keep the last, so a second `routes:` would silently drop the first."""
    if isinstance(node, yaml.MappingNode):
        for number, (key, value) in enumerate(node.value):
            if any(key.value == earlier.value for earlier, _ in node.value[:number]):
                raise InputError(f"{path}, line {key.start_mark.line + 1}: `{key.value}` is there twice. Join the two.")
            _refuse_repeated_keys(value, path)
    elif isinstance(node, yaml.SequenceNode):
        for item in node.value:
            _refuse_repeated_keys(item, path)


def _anchored(value: Any, folder: Path) -> Any:
    if isinstance(value, Path):
        return folder / value.expanduser()
    if isinstance(value, BaseModel):
        fields = {name: _anchored(getattr(value, name), folder) for name in type(value).model_fields}
        return value.model_construct(value.model_fields_set, **fields)
    if isinstance(value, dict):
        return {key: _anchored(each, folder) for key, each in value.items()}
    if isinstance(value, tuple | list):
        return type(value)(_anchored(each, folder) for each in value)
    return value
