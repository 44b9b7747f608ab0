"""The audit of torch's Muon over a large model on the meta device, beside `import torch`."""

import sys

from measure import cell, header, row, run

PROGRAM = """
import sys, torch, intervalns
layers, width, hidden, words = int(sys.argv[1]), 4096, 11008, 32000
layer = [(width, width)] * 4 + [(hidden, width)] * 2 + [(width, hidden)]
shapes = layer * layers + [(words, width)] * 2
weights = [torch.nn.Parameter(torch.empty(shape, device="meta")) for shape in shapes]
optimizer = torch.optim.Muon(weights)
if sys.argv[2:]:
    intervalns.assert_audit(optimizer)
"""


def large_optimizer() -> None:
    floor = run([sys.executable, "-c", "import torch"], spend=10)
    header("Whole process", "Time and memory")
    row("`import torch`", cell(floor))
    for title, arguments in {
        "Making Muon for 7 billion parameters": ["32"],
        "Making and auditing it": ["32", "audit"],
        "The same with ten times the layers": ["320", "audit"],
    }.items():
        row(title, cell(run([sys.executable, "-c", PROGRAM, *arguments], spend=10), floor))
