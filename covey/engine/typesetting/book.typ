// The PDF's layout. The book's text is appended to this file.
#let look = json("look.json")
#let (width, height) = look.size.map(length => length * 1mm)
#let margin = look.margin * 1mm
#let size = look.font_size * 1pt
#let leading = (look.line_spacing - 0.65) * 1em

#set document(title: look.title, author: look.author)
#set text(
  font: (look.font, "Libertinus Serif").filter(name => name != ""),
  size: size,
  lang: look.language,
  region: look.region,
  hyphenate: true,
)
#set smartquote(enabled: false)
#set par(justify: true, leading: leading, spacing: leading, first-line-indent: 1.3em)
#set list(indent: 1.3em)
#set enum(indent: 1.3em)
#set table(stroke: none, inset: 0.45em)
#show figure: set block(breakable: true, spacing: 1.4em)
#show table: set par(justify: false)
#show footnote.entry: set text(size: 0.82 * size, style: "normal")
#set footnote.entry(indent: 0em)

// In Polish and Czech no line ends with a word of one letter.
#show: body => if look.language in ("pl", "cs") {
  show regex("\b[aikosuvwzAIKOSUVWZ] "): word => word.text.first() + sym.space.nobreak
  body
} else { body }

#let centred(body) = align(center, {
  set par(justify: false, first-line-indent: 0em)
  set text(hyphenate: false)
  body
})

#show heading: it => block(width: 100%, above: 1.8em, below: 1em, sticky: true, {
  centred(text(size: 1.1 * size, weight: "regular", style: "italic", it.body))
})
#show heading.where(level: 1): it => {
  [#metadata(none)<text-end>]
  pagebreak(weak: true, to: "odd")
  block(width: 100%, inset: (top: 0.12 * height), below: 3 * size, sticky: true, {
    centred(text(size: 1.7 * size, weight: "regular", it.body))
  })
}

#let scene-break() = block(width: 100%, spacing: 1.5em, sticky: true, centred(look.scene_break))
#let quotation(body) = block(inset: (x: 1.5em), spacing: 1.2em, text(size: 0.94em, body))
#let opening(body) = {
  set page(header: none, footer: none)
  set par(justify: false, first-line-indent: 0em)
  pad(top: 0.2 * height, left: 20%, align(right, text(style: "italic", hyphenate: false, body)))
  pagebreak(to: "odd")
}
#let contents() = {
  show outline.entry: set block(above: 0.9em)
  set outline.entry(fill: repeat(gap: 0.4em)[.])
  outline(title: look.contents, depth: 1)
}

// A tall picture leaves room for its caption.
#let picture(name, wanted) = context {
  let room = width - 2 * margin
  let natural = measure(image(name))
  let full = if wanted == auto { calc.min(natural.width, room) } else { wanted * room }
  let tallest = 0.75 * (height - 2 * margin)
  box(image(name, width: calc.min(full, tallest * (natural.width / natural.height))))
}
#let illustration(body, caption) = block(width: 100%, spacing: 1.4em, breakable: false, centred({
  block(below: 0.9em, body)
  text(size: 0.9em, style: "italic", caption)
}))

// Chapters start on a right page. A left page that stays empty for that has no head or number.
#let is-blank(number) = {
  let ends = query(<text-end>).map(it => it.location().page())
  let starts = query(heading.where(level: 1)).map(it => it.location().page())
  number + 1 in starts and (number - 1 in ends or number + 1 == starts.first())
}
#let page-number = context if not is-blank(here().page()) {
  centred(text(size: 0.9em, counter(page).display()))
}
// The left page has the book's title and the right page the chapter's. A chapter's first page has neither.
#let running-head = context {
  let number = here().page()
  let begun = query(heading.where(level: 1)).filter(it => it.location().page() <= number)
  if begun != () and begun.last().location().page() < number and not is-blank(number) {
    let words = if calc.even(number) { look.title } else { begun.last().body }
    centred(text(size: 0.85em, tracking: 0.04em, smallcaps(words)))
  }
}

#set page(width: width, height: height, margin: (inside: margin + 2mm, outside: margin - 2mm, y: margin + 2mm))

#if look.cover != "" {
  page(margin: 0mm, image(look.cover, width: 100%, height: 100%, fit: "contain"))
  page[]
}
#page(centred({
  v(1fr)
  block(below: 3.5em, text(size: 1.25em, tracking: 0.06em, smallcaps(look.author)))
  block(below: 2em, text(size: 2.5em, look.title))
  text(size: 1.25em, style: "italic", look.subtitle)
  v(2fr)
}))
#page(align(bottom, text(size: 0.85em, look.rights)))

#set page(header: running-head, footer: page-number)

