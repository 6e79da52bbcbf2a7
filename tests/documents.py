"""Documents for tests: the files that LibreOffice wrote in document_files/, and small ones made here."""

import hashlib
import io
import zipfile
import zlib
from pathlib import Path

FILES = Path(__file__).parent / "document_files"
TABLE = """\
| Tea | Origin | Price |
| --- | --- | --- |
| Sencha | Japan | 4.50 |
| Assam | India | 3.20 |
| Oolong | Taiwan | 6.10 |
"""
_XML = "http://schemas.openxmlformats.org"


def written(name):
    return (FILES / name).read_bytes()


def pdf(*pages, trailer=b""):
    """A page is its content stream, or a list of lines: each its size, y, text and maybe x."""
    objects = [b"<</Type/Catalog/Pages 2 0 R>>", b"", b"<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>"]
    kids = []
    for lines in pages:
        stream = zlib.compress(
            lines if isinstance(lines, bytes) else b"".join(_shown(*each) for each in lines)
        )
        objects.append(b"<</Length %d/Filter/FlateDecode>>stream\n%s\nendstream" % (len(stream), stream))
        page = b"<</Type/Page/Parent 2 0 R/Resources<</Font<</F 3 0 R>>>>/Contents %d 0 R>>"
        objects.append(page % len(objects))
        kids.append(b"%d 0 R" % len(objects))
    objects[1] = b"<</Type/Pages/Count %d/Kids[%s]>>" % (len(kids), b" ".join(kids))
    body, table = b"%PDF-1.4\n", b"xref\n0 %d\n0000000000 65535 f \n" % (len(objects) + 1)
    for number, content in enumerate(objects, 1):
        table += b"%010d 00000 n \n" % len(body)
        body += b"%d 0 obj\n%s\nendobj\n" % (number, content)
    ending = b"trailer<</Root 1 0 R/Size %d%s>>\nstartxref\n%d\n%%%%EOF"
    return body + table + ending % (len(objects) + 1, trailer, len(body))


def _shown(size, y, text, x=50):
    return b"BT /F %d Tf %d %d Td <%s> Tj ET\n" % (size, x, y, text.encode("latin-1").hex().encode())


def encrypted_pdf():
    key = hashlib.sha256().hexdigest().encode()
    trailer = b"/ID[<00><00>]/Encrypt<</Filter/Standard/V 1/R 2/P -1/O<%s>/U<%s>>>" % (key, key)
    return pdf([(10, 700, "Secret")], trailer=trailer)


def scanned_pdf():
    return pdf(b"q 612 0 0 792 0 0 cm BI /W 1 /H 1 /BPC 8 /CS /G ID \x80 EI Q")


def archive(parts, compression=zipfile.ZIP_DEFLATED):
    with zipfile.ZipFile(file := io.BytesIO(), "w", compression, compresslevel=1) as packed:
        for name, content in parts.items():
            packed.writestr(name, content)
    return file.getvalue()


def docx(body, links=(), **other_parts):
    """`links` are the targets of the relationships r0, r1 and so on. Other parts go by their root's name."""
    names = f'xmlns:w="{_XML}/wordprocessingml/2006/main" xmlns:r="{_XML}/officeDocument/2006/relationships"'
    kind = f"{_XML}/officeDocument/2006/relationships"
    related = [
        f'Id="r{n}" Type="{kind}/hyperlink" Target="{url}" TargetMode="External"'
        for n, url in enumerate(links)
    ]
    related += [f'Id="{name}" Type="{kind}/{name}" Target="{name}.xml"' for name in other_parts]
    parts = {"document": f"<w:body>{body}</w:body>", **other_parts}
    return archive(
        {f"word/{name}.xml": f"<w:{name} {names}>{xml}</w:{name}>" for name, xml in parts.items()}
        | {
            "word/_rels/document.xml.rels": f'<Relationships xmlns="{_XML}/package/2006/relationships">'
            + "".join(f"<Relationship {each}/>" for each in related)
            + "</Relationships>"
        }
    )


def paragraph(text):
    return f'<w:p><w:r><w:t xml:space="preserve">{text}</w:t></w:r></w:p>'


def epub(*chapters):
    items = "".join(
        f'<item id="c{n}" href="{n}.xhtml" media-type="application/xhtml+xml"/>' for n in range(len(chapters))
    )
    spine = "".join(f'<itemref idref="c{n}"/>' for n in range(len(chapters)))
    parts = {
        "mimetype": "application/epub+zip",
        "META-INF/container.xml": '<container xmlns="urn:oasis:names:tc:opendocument:xmlns:container">'
        '<rootfiles><rootfile full-path="book.opf"/></rootfiles></container>',
        "book.opf": '<package xmlns="http://www.idpf.org/2007/opf">'
        f"<manifest>{items}</manifest><spine>{spine}</spine></package>",
    }
    for n, html in enumerate(chapters):
        parts[f"{n}.xhtml"] = f'<html xmlns="http://www.w3.org/1999/xhtml"><body>{html}</body></html>'
    return archive(parts, zipfile.ZIP_STORED)
