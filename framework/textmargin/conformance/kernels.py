"""Checks of kernels."""

from __future__ import annotations

import warnings
from typing import Any

import numpy as np
from scipy import sparse

from textmargin.conformance.subject import (
    ODD_TEXTS,
    Check,
    Subject,
    blank,
    dense,
    expect,
    expect_finite,
    expect_unchanged,
    same,
    sample_corpus,
    sample_vectors,
    take,
)
from textmargin.contracts.kernels import DotKernel, TextKernel
from textmargin.errors import TextmarginWarning
from textmargin.runtime.abilities import supports


def documents(subject: Subject) -> Any:
    """Texts, or vectors of several lengths, since unit length would hide a mix-up of the sides."""
    if supports(subject.component, TextKernel):
        return [*sample_corpus().texts[:19], *ODD_TEXTS[2:]]
    lengths = np.linspace(0.5, 1.5, 24, dtype=np.float32)
    return sparse.csr_array(sample_vectors()[0][:24].toarray() * lengths[:, None])


def _kernel_call(subject: Subject, left: Any, right: Any) -> tuple[Any, ...]:
    """The kernel's method, then its arguments."""
    if supports(subject.component, TextKernel):
        return subject.component.text_block, list(left), list(right)
    if not supports(subject.component, DotKernel):
        return subject.component.block, left.copy(), right.copy()
    left_sq, right_sq = (np.square(side.toarray()).sum(axis=1) for side in (left, right))
    dots = left.toarray() @ right.toarray().T
    return subject.component.from_dots, dots, left_sq[:, None], right_sq[None, :]


def kernel_matrix(subject: Subject, left: Any = None, right: Any = None) -> np.ndarray:
    sides = (documents(subject) if side is None else side for side in (left, right))
    method, *arguments = _kernel_call(subject, *sides)
    with np.errstate(all="ignore"):
        return dense(method(*arguments))


def _kernel_output(subject: Subject) -> None:
    expect_finite(kernel_matrix(subject, documents(subject)[:5]), (5, 24), "the kernel")


def _kernel_input(subject: Subject) -> None:
    expect_unchanged(*_kernel_call(subject, documents(subject), documents(subject)))


def _kernel_repeatable(subject: Subject) -> None:
    expect(
        same(kernel_matrix(subject), kernel_matrix(subject)), "it gave other values the second time"
    )


def _near(first: np.ndarray, second: np.ndarray) -> bool:
    """Looser than `same`: the root of a rounded distance near 0 magnifies the rounding."""
    return bool(np.allclose(first, second, rtol=0, atol=2e-3 * np.abs(first).max(initial=1)))


def _kernel_rows(subject: Subject) -> None:
    whole = kernel_matrix(subject)
    vectors = documents(subject)
    for rows in (np.arange(24)[::-1], np.array([3]), np.arange(0, 24, 5)):
        expect(
            _near(whole[rows], kernel_matrix(subject, take(vectors, rows)))
            and _near(whole[:, rows], kernel_matrix(subject, None, take(vectors, rows))),
            "a value depends on the other rows in its block, or on their order",
        )


def _kernel_empty(subject: Subject) -> None:
    usual = documents(subject)
    nothing = ["", " "] if isinstance(usual, list) else blank(2, usual)
    expect_finite(kernel_matrix(subject, nothing), (2, 24), "on an empty document, the kernel")
    expect_finite(
        kernel_matrix(subject, nothing, nothing), (2, 2), "on empty documents, the kernel"
    )


def _kernel_symmetric(subject: Subject) -> None:
    values = kernel_matrix(subject)
    expect(_near(values, values.T), "K(x, y) differs from K(y, x)")


def _kernel_definite(subject: Subject) -> None:
    values = np.nan_to_num(kernel_matrix(subject).astype(np.float64))
    eigenvalues = np.linalg.eigvalsh((values + values.T) / 2)
    if eigenvalues[0] < -1e-4 * np.abs(eigenvalues).max():
        warnings.warn(
            f"{subject.component!r} is not positive semi-definite: its matrix on the sample has "
            f"the eigenvalue {eigenvalues[0]:.3g}. The solver will end, at a local optimum",
            TextmarginWarning,
            stacklevel=3,
        )


CHECKS: dict[str, dict[str, Check]] = {
    "kernel": {
        "output": _kernel_output,
        "input": _kernel_input,
        "repeatable": _kernel_repeatable,
        "rows": _kernel_rows,
        "empty": _kernel_empty,
        "symmetric": _kernel_symmetric,
        "definite": _kernel_definite,
    },
}
