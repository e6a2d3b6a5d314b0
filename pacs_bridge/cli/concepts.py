"""`concepts` and `train-concepts`."""

from pathlib import Path
from typing import Annotated

import typer

app = typer.Typer()
_COLUMNS = "id finding anatomy side negated uncertain size_mm kind trigger historical section sentence"


@app.command()
def concepts(
    table: Annotated[Path, typer.Argument(help="A CSV or xlsx table with the columns `id` and `text`.")],
    out: Annotated[Path, typer.Option(help="The CSV file to write.")],
    qa: Annotated[bool, typer.Option("--qa", help="Use the question-answering extractor, not the lexicons.")] = False,
    model: Annotated[str, typer.Option(help="Its model: a name on Hugging Face, or a folder. Implies --qa.")] = "",
) -> None:
    """Write a row for each concept of the brain in a table's reports."""
    from pacs_models.errors import UnfitInput
    from pacs_models.progress import with_progress
    from pacs_models.tables import read_table, require_csv_name, write_table
    from pacs_models.text.concepts import extract
    from pacs_models.text.language import require_known_language

    require_csv_name(out, table)
    read = read_table(table, required=("id", "text"))
    extractor = extract
    if qa or model:
        from pacs_models.concept_qa.extractor import QaExtractor
        from pacs_models.concept_qa.network import DEFAULT_MODEL

        extractor = QaExtractor(model or DEFAULT_MODEL).extract
    reports = [(number, row) for number, row in zip(read.numbers, read.rows, strict=True) if row["text"]]
    written, count = [], 0
    for number, row in with_progress(reports, "Reading", len(reports)):
        try:
            require_known_language(row["text"])
            written += [{"id": row["id"]} | vars(concept) for concept in extractor(row["text"])]
            count += 1
        except UnfitInput as error:
            typer.echo(f"Row {number} is left out. {error}", err=True)
    write_table(out, written, _COLUMNS.split())
    typer.echo(f"Wrote {out}: {len(written)} concepts from {count} of {len(read.rows)} rows.")


@app.command()
def train_concepts(
    labels: Annotated[Path, typer.Argument(help="A table of span labels: a row for each finding of a sentence.")],
    out: Annotated[Path, typer.Option(help="A new folder for the extractor.")],
    base: Annotated[str, typer.Option(help="The model to start from: a name on Hugging Face, or a folder.")] = "",
    epochs: Annotated[int, typer.Option(min=1)] = 3,
    learning_rate: Annotated[float, typer.Option(min=1e-9)] = 5e-5,
    seed: Annotated[int, typer.Option(min=0)] = 0,
) -> None:
    """Fine-tune the question-answering extractor of concepts."""
    from pacs_models.concept_qa.fine_tune import SETTINGS, fine_tune
    from pacs_models.concept_qa.network import DEFAULT_MODEL

    settings = SETTINGS.model_copy(update={"epochs": epochs, "learning_rate": learning_rate})
    card = fine_tune(labels, out, base or DEFAULT_MODEL, settings, seed)
    typer.echo(
        f"Trained on {card.sentences} sentences. Use it with: pacs-bridge concepts TABLE --model {out} --out CSV"
    )
