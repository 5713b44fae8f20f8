"""Small PDFs, written by hand."""


def pdf(*lines, links=None, title="", pages=1):
    """Each page has the lines. `links` maps a line's number to the URL that a click on it opens."""
    text = " ".join(f"BT /F 12 Tf 20 {700 - 30 * n} Td ({line}) Tj ET" for n, line in enumerate(lines))
    areas = " ".join(
        f"<< /Subtype /Link /Rect [15 {695 - 30 * n} 590 {715 - 30 * n}] /A << /S /URI /URI ({url}) >> >>"
        for n, url in (links or {}).items()
    )
    font = "/Resources << /Font << /F << /Type /Font /Subtype /Type1 /BaseFont /Helvetica >> >> >>"
    objects = [
        "<< /Type /Catalog /Pages 2 0 R /Lang (en-GB) >>",
        f"<< /Type /Pages /Kids [{' '.join(f'{5 + n} 0 R' for n in range(pages))}] /Count {pages} >>",
        f"<< /Title ({title}) /Author (Admissions) >>",
        f"<< /Length {len(text)} >>\nstream\n{text}\nendstream",
        *[f"<< /Type /Page /Parent 2 0 R /MediaBox [0 0 600 800] /Contents 4 0 R {font} /Annots [{areas}] >>"] * pages,
    ]
    body, table, size = "%PDF-1.4\n", "0000000000 65535 f \n", len(objects) + 1
    for number, content in enumerate(objects, 1):
        table += f"{len(body):010} 00000 n \n"
        body += f"{number} 0 obj\n{content}\nendobj\n"
    trailer = f"trailer\n<< /Size {size} /Root 1 0 R /Info 3 0 R >>\nstartxref\n{len(body)}\n%%EOF\n"
    return f"{body}xref\n0 {size}\n{table}{trailer}".encode()
