"""`predict`."""

from pathlib import Path
from typing import Annotated

import typer

from pacs_bridge.cli.train import AidFolders, Cache, Data, open_dataset

app = typer.Typer()


@app.command()
def predict(
    model: Annotated[Path, typer.Argument(help="A model folder.")],
    data: Data,
    out: Annotated[Path, typer.Option(help="The CSV to write, with a line for each row and task.")],
    evidence: Annotated[bool, typer.Option("--evidence", help="Add the sentences that drove each prediction.")] = False,
    aids: AidFolders = None,
    cache: Cache = None,
) -> None:
    """Apply a model to every row of a dataset."""
    from pacs_models.card import read_card
    from pacs_models.progress import with_progress
    from pacs_models.tables import require_csv_name, write_table

    card, dataset = read_card(model), open_dataset(data, cache)
    dataset.require_input_of(card)
    require_csv_name(out, dataset.path)

    from pacs_models.model import load_model

    answers = load_model(model, aids=aids or ()).predict_dataset(dataset, evidence=evidence)
    lines = [
        {"id": row.id} | finding.row() | ({"evidence": "\n".join(finding.evidence)} if evidence else {})
        for row, findings in zip(dataset.rows, with_progress(answers, "Predicting", len(dataset.rows)), strict=True)
        for finding in findings
    ]
    write_table(out, lines)
    typer.echo(
        f"Wrote {len(lines)} findings to {out}, {sum(bool(line['abstained']) for line in lines)} of them abstentions."
    )
