// Runs before anything is drawn: keeps the token of a signing-in link, and applies the saved look.
{
  const address = new URL(location.href);
  const token = address.searchParams.get("token");
  if (token) {
    // Unlike a cookie, local storage belongs to one port. A stale link must not sign the person out.
    if (document.documentElement.hasAttribute("data-admitted")) localStorage.setItem("token", token);
    address.searchParams.delete("token");
    location.replace(address);
  }
  for (const name of ["theme", "talk"]) {
    const value = localStorage.getItem(name);
    if (value) document.documentElement.dataset[name] = value;
  }
  document.documentElement.classList.add("starting");
}
