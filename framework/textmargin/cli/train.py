import time
from pathlib import Path
from typing import Annotated

import typer

from textmargin.cli import flags
from textmargin.cli.output import printable
from textmargin.runtime.files import check_output


def command(
    data: flags.Data,
    output: Annotated[Path, typer.Option("--output", "-o", help="The model file to write.")],
    config: flags.ConfigFile = None,
    preset: flags.Preset = None,
    tokenizer: flags.Tokenizer = None,
    embedder: flags.Embedder = None,
    selector: flags.Selector = None,
    weighting: flags.Weighting = None,
    learner: flags.Learner = None,
    kernel: flags.Kernel = None,
    decision: flags.Decision = None,
    folds: flags.Folds = None,
    executor: flags.Executor = None,
    jobs: flags.Jobs = None,
    memory: flags.Memory = None,
    seed: flags.Seed = None,
    format: flags.Format = None,
    encoding: flags.Encoding = None,
    text_column: flags.TextColumn = None,
    label_column: flags.LabelColumn = None,
    label_separator: flags.LabelSeparator = None,
) -> None:
    """Learn a model from labelled documents."""
    from textmargin.io.reading import expand
    from textmargin.model.description import summary_lines
    from textmargin.training.trainer import train

    started = time.perf_counter()
    check_output(output, [*expand(data), config])
    model = train(
        data,
        config=config,
        preset=preset,
        tokenizer=tokenizer or None,
        embedder=embedder,
        selector=selector,
        weighting=weighting,
        learner=learner,
        kernel=kernel or None,
        decision=decision,
        folds=folds,
        executor=executor,
        jobs=jobs,
        memory=memory,
        seed=seed,
        **flags.reading_options(format, encoding, text_column, label_column, label_separator),
    )
    model.save(output)
    print(*map(printable, summary_lines(model.info())), sep="\n")
    print(f"Saved {output} after {time.perf_counter() - started:.1f} s.")
