// The behaviour of a host's page in the matrix.

import { offerCopies } from "./copy.js";
import { offerTheme } from "./theme.js";

offerTheme();
offerCopies();
