"""What the operators share: named ports, the job, and a clock."""

import time
from typing import Any, ClassVar

from pacs_apps.analysis.job import Job
from pacs_apps.sdk import Application, Operator, OperatorSpec


class Stage(Operator):  # type: ignore[misc]
    inputs: ClassVar[tuple[str, ...]] = ()
    outputs: ClassVar[tuple[str, ...]] = ()

    def __init__(self, application: Application, *conditions: object, name: str, job: Job) -> None:
        self.job = job
        super().__init__(application, *conditions, name=name)

    def setup(self, spec: OperatorSpec) -> None:
        for port in self.inputs:
            spec.input(port)
        for port in self.outputs:
            spec.output(port)

    def compute(self, op_input: Any, op_output: Any, context: Any) -> None:
        received, start = [op_input.receive(port) for port in self.inputs], time.perf_counter()
        if self.job.faults:
            return
        try:
            made = self.work(*received)
        except Exception as error:  # noqa: BLE001  `run` raises it. Holoscan would keep it, and its volumes, for ever.
            self.job.faults.append(error)
            return
        self.job.seconds[self.name] = round(time.perf_counter() - start, 4)
        for port, value in zip(self.outputs, made, strict=True):
            op_output.emit(value, port, emitter_name="PyObject")  # or Holoscan turns some values into its own types

    def work(self, *inputs: Any) -> tuple[object, ...]:
        """Takes a value for each input and returns one for each output."""
        raise NotImplementedError
