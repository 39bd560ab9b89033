// Shows the page that was asked for as soon as it can be served again.
"use strict";

async function retry() {
  const response = document.hidden ? null : await fetch(location.href, { cache: "no-store" }).catch(() => null);
  if (response && response.status !== 503) location.reload();
  else setTimeout(retry, 1000);
}
setTimeout(retry, 1000);
