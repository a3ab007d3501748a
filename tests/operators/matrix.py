"""Matrix products."""

from .cases import Fixed


def gemm(a, b, c=None, alpha=1.0, beta=1.0, transA=0, transB=0, broadcast=0):
    product = (a.T if transA else a) @ (b.T if transB else b)
    return alpha * product + (0 if c is None else beta * c)


REFERENCES = {"Gemm": gemm, "MatMul": lambda a, b: a @ b}


def weights(cases, *shape, depth):
    """A factor that keeps the products near 1 in size."""
    return cases.normal(*shape, deviation=max(depth, 1) ** -0.5)


def check_gemm(cases, rows, depth, columns, addend, fixed, **attributes):
    """`addend` is the shape of C, or None."""
    a = cases.normal(*((depth, rows) if attributes.get("transA") else (rows, depth)))
    others = [weights(cases, *((columns, depth) if attributes.get("transB") else (depth, columns)), depth=depth)]
    others += [] if addend is None else [cases.normal(*addend)]
    cases.check("Gemm", a, *[Fixed(array) if fixed else array for array in others], **attributes)


def legacy_cases(cases):
    rows, depth, columns = cases.shape(3, 2, 12)
    check_gemm(cases, rows, depth, columns, [columns], True, broadcast=1, transB=1)
    check_gemm(cases, rows, depth, columns, [rows, columns], False, beta=0.5)


def current_cases(cases):
    for index, form in enumerate(cases.shuffled(["scalar", "row", "column", "matrix"])):
        rows, depth, columns = cases.shape(3, 2, 20)
        addend = {"scalar": [], "row": [1, columns], "column": [rows, 1], "matrix": [rows, columns]}[form]
        attributes = {"transA": index // 2, "transB": index % 2, "alpha": cases.pick(0.5, -1.5), "beta": -0.75}
        check_gemm(cases, rows, depth, columns, addend, cases.pick(True, False), **attributes)
    check_gemm(cases, 1, cases.size(590, 610), 70, [70], True, transB=1)
    check_gemm(cases, 33, 17, 70, None, True, alpha=0.25)
    check_gemm(cases, 70, 33, 17, [1], False, transA=1)

    def matmul(left, right, fixed=False):
        b = weights(cases, *right, depth=left[-1])
        cases.check("MatMul", cases.normal(*left), Fixed(b) if fixed else b)

    rows, depth, columns = cases.shape(3, 2, 12)
    deep = cases.size(590, 610)
    matmul([9, deep], [deep, 17])
    matmul([deep], [deep])
    matmul([depth], [2, 3, depth, columns], cases.pick(True, False))
    matmul([3, rows, depth], [depth], cases.pick(True, False))
    matmul([2, 3, rows, depth], [depth, 33], True)
    matmul([3, 17, depth], [3, depth, columns])
    matmul([2, 1, 2, rows, depth], [3, 1, depth, columns], cases.pick(True, False))
    cases.check("MatMul", Fixed(weights(cases, rows, depth, depth=depth)), cases.normal(2, depth, columns))
    matmul([rows, 0], [0, columns])
    matmul([0, depth], [depth, columns], True)


CASES = {6: legacy_cases, 13: current_cases}
