"""`export`: a certificate as a Lean 4 theorem."""

from intervalns import checker
from intervalns.model.claims import Certificate
from intervalns.model.errors import InputError
from intervalns.model.files import PathLike, write_whole
from intervalns.render.lean.chain import read_chain
from intervalns.render.lean.proof import proof
from intervalns.render.lean.statement import read_statement
from intervalns.sources.certificates import verified


def export(certificate: PathLike | Certificate, output: PathLike | None = None) -> str:
    """The Lean source of a band certificate's theorem. It is written if `output` names a file.

    Raises `InvalidCertificate` if the certificate is not valid, and `InputError` if it is of
    another kind or past the size limits.
    """
    _, claim, hints = verified(certificate)
    if not (isinstance(claim, checker.Band) and isinstance(hints, checker.Chain | checker.Witness)):
        raise InputError(
            "this certificate is valid, but only band claims in exact real arithmetic "
            "export to Lean: those that certify writes without `dtype` or `step_error`"
        )
    statement = read_statement(claim, hints)
    source = "\n".join([statement.source(), proof(statement, read_chain(claim, hints))])
    if output is not None:
        write_whole(output, source.encode())
    return source
