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
