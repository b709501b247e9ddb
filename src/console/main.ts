document.title = "Tailrace";
