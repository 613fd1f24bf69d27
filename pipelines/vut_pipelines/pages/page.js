// Filters: each <select data-filter="NAME"> hides what has a data-NAME that lacks its value.
const filters = [...document.querySelectorAll("select[data-filter]")];
function filter() {
  const chosen = filters.filter((select) => select.value);
  for (const item of document.querySelectorAll("[data-app], [data-kind]")) {
    item.toggleAttribute("hidden", chosen.some((select) => {
      const own = item.dataset[select.dataset.filter];
      return own !== undefined && !JSON.parse(own).includes(select.value);
    }));
  }
  for (const group of document.querySelectorAll("[data-group]")) {
    group.hidden = chosen.length > 0 && !group.querySelector("article:not([hidden])");
  }
}
filters.forEach((select) => select.addEventListener("change", filter));
filter();

const large = document.querySelector("dialog");
document.addEventListener("click", (event) => {
  const shot = event.target.closest("button.shot");
  if (shot) {
    large.querySelector(".shot").replaceChildren(...shot.cloneNode(true).children);
    large.showModal();
  } else if (event.target.closest("dialog")) {
    large.close();
  }
});

addEventListener("beforeprint", () => {
  document.querySelectorAll("details").forEach((details) => (details.open = true));
});
