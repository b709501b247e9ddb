export interface Token {
  /** A `word` may be a keyword. A `name` cannot: it is quoted, or joined to another by a dot. */
  readonly kind: "word" | "name" | "string" | "symbol" | "end";
  /** Without its quotes. A string keeps its escapes. */
  readonly text: string;
  /** What to compare with: a word in capitals, or a symbol. Empty for the other kinds. */
  readonly key: string;
}

/** What decides how a statement splits into tokens. */
export interface Dialect {
  readonly ansiQuotes: boolean;
  readonly backslashEscapes: boolean;
  readonly serverVersion: number;
  /** In a character set of one byte, such as latin1, a no-break space is a space. In the others it is a letter. */
  readonly isSingleByte?: boolean;
}

const END: Token = { kind: "end", text: "", key: "" };
const MULTIBYTE = { word: /[\w$\u0080-\uffff]+/y, space: /[ \t-\r]+/y };
const SINGLE_BYTE = { word: /[\w$\u0080-\u009f\u00a1-\uffff]+/y, space: /[ \t-\r\u00a0]+/y };
// oxlint-disable-next-line no-control-regex -- MySQL takes any control character after the dashes for a space.
const LINE_COMMENT = /(?:#|--(?=[\0- \x7f]|$))[^\n]*/y;
const VERSIONED_COMMENT = /\/\*!(?:\d{6}(?=\s)|\d{5})?/y;
const NUMBER = /^(?:\d+(?:e\d*)?|0x[\da-f]+|0b[01]+)$/i;
const ASCII_LOWER_CASE = /[a-z]+/g;

/** Reads a statement as MySQL's lexer does, one token at a time, so that the values of a long INSERT are never read. */
export class SqlTokens {
  readonly #sql: string;
  readonly #dialect: Dialect;
  readonly #patterns: typeof MULTIBYTE;
  #at = 0;
  /** Where the next token begins. It ends at `#at`. */
  #start = 0;
  #inVersionedComment = false;
  #next: Token;

  constructor(sql: string, dialect: Dialect) {
    this.#sql = sql;
    this.#dialect = dialect;
    this.#patterns = dialect.isSingleByte ? SINGLE_BYTE : MULTIBYTE;
    this.#next = this.#scan();
  }

  /** The statement with every string emptied, every number zero and no comments. It names what it named before. */
  static withoutValues(text: string, dialect: Dialect): string {
    const sql = new SqlTokens(text, dialect);
    let [result, end, followsIdentifier, isQualified] = ["", 0, false, false];
    while (!sql.done) {
      const written = text.slice(sql.#start, sql.#at);
      if (sql.#start > end) result += " ";
      end = sql.#at;
      const { kind } = sql.take();
      // In `shop.2027` the digits are a name.
      const isNumber: boolean = !isQualified && NUMBER.test(written);
      result += kind === "string" ? "''" : isNumber ? "0" : written;
      isQualified = followsIdentifier && written === ".";
      followsIdentifier = kind === "name" && !isNumber;
    }
    return result;
  }

  get done(): boolean {
    return this.#next === END;
  }

  peek(): Token {
    return this.#next;
  }

  take(): Token {
    const token = this.#next;
    this.#next = this.#scan();
    return token;
  }

  /** Whether the next token is one of these keywords or symbols. */
  sees(...keys: string[]): boolean {
    return keys.includes(this.#next.key);
  }

  /** Takes the next token if it is one of these. */
  accept(...keys: string[]): boolean {
    const seen = this.sees(...keys);
    if (seen) this.take();
    return seen;
  }

  skipAll(...keys: string[]): void {
    while (this.sees(...keys)) this.take();
  }

  /** Takes one token, or all from an opening parenthesis to its match. */
  skip(): void {
    let depth = 0;
    do {
      const { key } = this.take();
      if (key === "(") depth++;
      else if (key === ")") depth--;
    } while (depth > 0 && !this.done);
  }

  /** Stops before the first of these that is outside parentheses, or at the end. */
  skipTo(...keys: string[]): void {
    while (!this.done && !this.sees(...keys)) this.skip();
  }

  #scan(): Token {
    this.#skipBlanks();
    const start = (this.#start = this.#at);
    const first = this.#sql[start];
    if (first === undefined) return END;
    if (first === "`" || (first === '"' && this.#dialect.ansiQuotes)) {
      this.#skipQuoted(first, false);
      return { kind: "name", text: this.#sql.slice(start + 1, this.#at - 1).replaceAll(first + first, first), key: "" };
    }
    if (first === "'" || first === '"') {
      this.#skipQuoted(first, this.#dialect.backslashEscapes);
      return { kind: "string", text: this.#sql.slice(start + 1, this.#at - 1), key: "" };
    }
    if (!this.#match(this.#patterns.word)) {
      this.#at++;
      return { kind: "symbol", text: first, key: first };
    }
    const text = this.#sql.slice(start, this.#at);
    const before = this.#sql[start - 1];
    if (before === "." || before === "@" || this.#sql[this.#at] === ".") return { kind: "name", text, key: "" };
    return { kind: "word", text, key: text.replace(ASCII_LOWER_CASE, (letters) => letters.toUpperCase()) };
  }

  #skipBlanks(): void {
    for (;;) {
      const start = this.#at;
      if (this.#match(this.#patterns.space) || this.#match(LINE_COMMENT)) continue;
      if (this.#inVersionedComment && this.#sql.startsWith("*/", start)) {
        this.#inVersionedComment = false;
        this.#at += "*/".length;
      } else if (
        this.#match(VERSIONED_COMMENT) &&
        Number(this.#sql.slice(start + "/*!".length, this.#at)) <= this.#dialect.serverVersion
      ) {
        this.#inVersionedComment = true;
      } else if (this.#sql.startsWith("/*", start)) {
        const close = this.#sql.indexOf("*/", start + "/*".length);
        this.#at = close < 0 ? this.#sql.length : close + "*/".length;
      } else return;
    }
  }

  #skipQuoted(quote: string, backslashEscapes: boolean): void {
    const sql = this.#sql;
    let at = this.#at + 1;
    while (at < sql.length && (sql[at] !== quote || sql[at + 1] === quote)) {
      at += sql[at] === quote || (backslashEscapes && sql[at] === "\\") ? 2 : 1;
    }
    this.#at = at + 1;
  }

  #match(pattern: RegExp): boolean {
    pattern.lastIndex = this.#at;
    const matched = pattern.test(this.#sql);
    if (matched) this.#at = pattern.lastIndex;
    return matched;
  }
}
