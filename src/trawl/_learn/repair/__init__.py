"""Mending a spider's selectors, so that it gives the last good crawl's values again.

The spider is a black box. Its callbacks are run with one selector swapped for another, and only their items
and requests say whether that was right. So helpers, constants and conversions need no analysis.

- `baseline` holds the good crawl's items, and `stored` reads them and the recordings.
- `source` has the strings of the spider's file, and `queries` says what kind of selector one is.
- `tracing` notes and swaps the selectors of one run, and `harness` runs callbacks and small crawls.
- `today` gives the pages, `sampling` chooses among them, and `moves` finds the items whose URLs have changed.
- `group` holds one callback's pages, and `tally` compares what it gives there with the baseline.
- `rows`, `links` and `fields` each mend one kind of selector, and `mender` puts them in order.
- `candidates` and `forms` find a field's old values on a page, and `stubs` keeps a broken callback going.
- `repairer` proves the result with the patched code, and `findings` says what is still wrong.
"""
