"""Runs the benchmarks: all of them, or those named. TEXTMARGIN_DATA names the corpora's folder.

Each prints a table and writes it to bench-output/NAME.json.
"""

import functools
import json
import os
import sys

import answering
import assembly
import costs
import discovery
import distributed_training
import embedding
import exporting
import few_labels
import finetuning
import labelling
import latency
import many_categories
import monitoring
import quality
import scale
import serving
import speed
import structure
import teaching
import updating
import voting
from harness import OUTPUT

from textmargin.cli import print_table

BENCHMARKS = {
    "kernels": speed.kernels,
    "kernels-ohsumed": speed.long_texts,
    "linear": speed.linear,
    "two-classes": speed.two_classes,
    "one-text": latency.one_text,
    "many-texts": latency.many_texts,
    "two-cores": latency.two_cores,
    "text": speed.text,
    "compression": speed.compression,
    "pruning": speed.pruning,
    "assembly": assembly.vectorisation,
    "startup": scale.startup,
    "memory": scale.memory,
    "memory-svc": scale.svc_estimate,
    "large": scale.large,
    "label-trees": many_categories.label_trees,
    "cluster": scale.cluster,
    "spread": distributed_training.spread,
    "worker-peaks": distributed_training.worker_peaks,
    "quality": quality.defaults,
    "costs": costs.rates,
    "budget": costs.budget,
    "hybrid": quality.hybrid,
    **{
        f"fine-tuned-{name}": functools.partial(finetuning.whole, name)
        for name in ("sst2", "goemotions", "banking77")
    },
    "setfit": finetuning.against_setfit,
    "embedding": embedding.speed,
    "network-share": embedding.network_share,
    "audit": quality.audit,
    "few-labels": few_labels.few_labels,
    "large-pool": few_labels.large_pool,
    "votes": voting.accuracy,
    "many-votes": voting.million,
    "picking": few_labels.picking,
    "networks": few_labels.networks,
    "update": updating.quality,
    "update-speed": updating.speed,
    "teach": teaching.calls,
    "teach-promise": teaching.promise,
    "teach-traffic": teaching.new_traffic,
    "discover": discovery.groups,
    "discover-large": discovery.million,
    "out-of-scope": answering.out_of_scope,
    "chatbot": answering.chatbot,
    "promises": answering.promises,
    "hierarchies": structure.hierarchies,
    "order": structure.order,
    "targets": structure.targets,
    "false-alarms": monitoring.false_alarms,
    "new-intents": monitoring.new_intents,
    "estimated-accuracy": monitoring.accuracy,
    "shares": monitoring.shares,
    "serving": serving.requests,
    "export": exporting.agreement,
    "labelling": labelling.next_document,
}


def cell(value: object) -> object:
    if isinstance(value, float):
        return f"{value:.0f}" if value >= 1000 else f"{value:.3g}"
    return value


def main(names: list[str]) -> None:
    if unknown := set(names) - set(BENCHMARKS):
        sys.exit(f"unknown benchmark {', '.join(unknown)}; choose from {', '.join(BENCHMARKS)}")
    if not os.environ.get("TEXTMARGIN_DATA"):
        sys.exit("skipped: set TEXTMARGIN_DATA to the corpora's folder; see docs/benchmarks.md")
    OUTPUT.mkdir(exist_ok=True)
    for name in names or BENCHMARKS:
        rows = []
        for row in BENCHMARKS[name]():
            rows.append(row)
            print(*map(cell, row.values()), sep="  ", file=sys.stderr, flush=True)
            (OUTPUT / f"{name}.json").write_text(json.dumps(rows, indent=1))
        keys = list(dict.fromkeys(key for row in rows for key in row))
        print(f"\n{name}\n")
        print_table(keys, ([cell(row.get(key, "")) for key in keys] for row in rows))


if __name__ == "__main__":
    main(sys.argv[1:])
