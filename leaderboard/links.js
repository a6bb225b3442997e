// Follows the board's own links without loading Streamlit again, as the Back button does.
window.followBoardLink ??= (event) => {
  const link = event.target.closest('.board a[href^="?"]');
  if (!link || event.ctrlKey || event.metaKey || event.shiftKey || event.altKey) return;
  event.preventDefault();
  history.pushState(null, "", link.href);
  dispatchEvent(new PopStateEvent("popstate"));
  if (new URL(link.href).searchParams.has("from")) link.closest(".board").scrollIntoView();
  else document.querySelector('[data-testid="stMain"]').scrollTo(0, 0);
};
document.addEventListener("click", window.followBoardLink);

// Streamlit adds a history entry whenever the query changes. A whole search should add only one.
window.pushEveryState ??= history.pushState.bind(history);
history.pushState = (state, title, url) => {
  const [before, after] = [location, new URL(url, location)].map((at) => new URLSearchParams(at.search));
  const wasSearching = before.has("q") && before.get("q") !== after.get("q");
  for (const query of [before, after]) {
    query.delete("q");
    query.sort();
  }
  if (wasSearching && `${before}` === `${after}`) history.replaceState(state, title, url);
  else window.pushEveryState(state, title, url);
};
