/** A page as any editor might save it becomes one text: no byte order mark, LF line ends, and a final one. */
export function normaliseText(content: string): string {
  const text = content.replace(/^\uFEFF+/, "").replace(/\r\n?/g, "\n");
  return text === "" || text.endsWith("\n") ? text : `${text}\n`;
}

export const isBlank = (text: string): boolean => !/\S/.test(text);
