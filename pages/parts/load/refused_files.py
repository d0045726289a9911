"""Names the files that the upload field turned away, of which Streamlit tells a page nothing."""

import streamlit as st

from pages.parts.text import alert

# The field marks such a file only until it is emptied, so each mark is reported as it appears.
_WATCH = """
export default function ({ setStateValue }) {
    const field = '[data-testid=stFileUploader]';
    const refused = (window.sheetdockRefused ??= new Map());
    const report = () => setStateValue('files', [...refused]);
    const look = () => {
        for (const chip of document.querySelectorAll(`${field} [data-testid=stFileChip]`)) {
            const name = chip.getAttribute('aria-label').replace(/, [^,]*$/, '');
            const why = chip.querySelector('[role=alert]')?.textContent.replace(/^Error: /, '');
            if (why === refused.get(name)) continue;
            why === undefined ? refused.delete(name) : refused.set(name, why);
            report();
        }
    };
    const forget = (event) => {
        if (refused.size && event.target.closest?.(field)) {
            refused.clear();
            report();
        }
    };
    window.sheetdockStopWatching?.();
    const observer = new MutationObserver(look), listening = new AbortController();
    observer.observe(document.body, { childList: true, subtree: true });
    for (const type of ['drop', 'change'])
        document.addEventListener(type, forget, { capture: true, signal: listening.signal });
    return (window.sheetdockStopWatching = () => (observer.disconnect(), listening.abort()));
}
"""


def any_refused() -> bool:
    return bool(st.session_state.get("refused files", {}).get("files"))


def show_refused_files() -> None:
    watch = st.components.v2.component("refused_files", js=_WATCH)
    state = watch(key="refused files", on_files_change=lambda: None)
    for name, why in state.get("files") or ():
        reason = str(why).removeprefix("AxiosError: ").rstrip(".")
        alert("error", f"{name} is not loaded, because it could not be uploaded: {reason}.")
