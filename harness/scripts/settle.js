// Runs the JavaScript of a profile's `script` step.

/**
 * What the script throws is its answer. If it does not finish, it has given no answer, and this rejects.
 * The time limit is kept in the page, so that a promise that never settles is not mistaken for a page that is stuck.
 * @param {() => Promise<unknown>} script
 * @param {number} millis
 * @returns {Promise<{ value: unknown } | { thrown: string }>}
 */
export function settle(script, millis) {
  return new Promise((resolve, reject) => {
    script().then(
      (value) => resolve({ value }),
      (error) => resolve({ thrown: String(error) }),
    );
    setTimeout(reject, millis, `it did not finish in ${millis / 1000} s`);
  });
}
