/** Capitals that Unicode has paired with small letters since MySQL's tables were made. The server leaves them alone. */
const UNFOLDED =
  /[\u0220\u023a-\u037f\u03cf-\u03d8\u03f4-\u03ff\u048a\u04c0\u04c5\u04c9\u04cd\u04f6\u04fa-\u052e\u10a0-\u1cbf\u1e9e\u1efa-\u1efe\u2132\u2183\u2c00-\ud7ff]/;

/**
 * A schema's or a table's name as a server spells it whose `lower_case_table_names` is 1 or 2. MySQL maps each character
 * to one other, with no regard for its neighbours.
 */
export const foldName = (name: string): string =>
  name.replace(/[A-Z\u0080-\uffff]/g, (letter) => (UNFOLDED.test(letter) ? letter : letter.toLowerCase()[0]!));

/** MySQL ignores case in the names of columns and indexes, on every server. */
export const isSameName = (a: string, b: string): boolean => a === b || a.toLowerCase() === b.toLowerCase();
